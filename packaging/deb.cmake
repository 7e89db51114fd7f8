# CPack runs this on the staged files, to put them as Debian wants them.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)

file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)

string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${share}/doc/cuwhy/changelog "cuwhy (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
                                        "  * Built from the source of cuwhy ${CPACK_PACKAGE_VERSION}.\n\n"
                                        " -- ${CPACK_PACKAGE_CONTACT}  ${now}\n")

foreach(file doc/cuwhy/changelog man/man1/cuwhy.1)
    execute_process(COMMAND gzip -9n ${share}/${file} COMMAND_ERROR_IS_FATAL ANY)
endforeach()

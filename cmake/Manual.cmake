# The man page and the completion scripts, which cuwhy prints from its table of options.
function(install_printed name folder)
    add_custom_command(OUTPUT printed/${name} COMMAND cuwhy ${ARGN} -o printed/${name} DEPENDS cuwhy VERBATIM)
    set_property(TARGET manual APPEND PROPERTY SOURCES ${PROJECT_BINARY_DIR}/printed/${name})
    install(FILES ${PROJECT_BINARY_DIR}/printed/${name} DESTINATION ${root}share/${folder})
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed)
add_custom_target(manual ALL)
install_printed(cuwhy.1 man/man1 manual)
install_printed(cuwhy bash-completion/completions completion bash)
install_printed(_cuwhy zsh/site-functions completion zsh)

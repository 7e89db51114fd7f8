# The Debian package, which `make deb` has CPack build. packaging/deb.cmake adds what Debian's policy asks for.
set(CPACK_PACKAGE_CONTACT "the cuwhy authors" CACHE STRING "Who maintains the package, as Name <address>")
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/deb.cmake)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "explains why a CUDA kernel is slow")
set(CPACK_PACKAGE_DESCRIPTION "cuwhy reads the machine code of CUDA kernels, and names the source line, the
cause and the fix of what slows each one. That needs no GPU. With one, it
also times kernels, measures what each line costs, and tries fixes.

Checking a source file needs nvcc, from the CUDA toolkit.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libdw1, libzip${zip_version}") # loaded at run time
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libclang1-22, libclang-common-22-dev") # fix loads it at run time
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
include(CPack)

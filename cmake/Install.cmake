# What is installed, and where. No installed file holds an absolute path, so the tree can be moved.
# src/toolchain/injected.c and the Makefile's `uninstall` know these places too.
if(SKBUILD)
    # pip puts these under the environment's prefix, but `pip install --target` drops what a wheel has in lib.
    set(bin ${SKBUILD_SCRIPTS_DIR})
    set(root ${SKBUILD_DATA_DIR}/)
    set(private libexec/cuwhy)
else()
    set(bin bin)
    set(root "")
    set(private lib/cuwhy)
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(cuwhyConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

install(TARGETS cuwhy DESTINATION ${bin})
install(TARGETS cuwhy_inject DESTINATION ${root}${private})
install(FILES include/cuwhy_keep.h DESTINATION ${root}include)
install(FILES packaging/cuwhyConfig.cmake ${PROJECT_BINARY_DIR}/cuwhyConfigVersion.cmake
        DESTINATION ${root}share/cmake/cuwhy)
install(FILES packaging/copyright DESTINATION ${root}share/doc/cuwhy)
include(cmake/Manual.cmake)

if(SKBUILD)
    find_program(PATCHELF patchelf REQUIRED)
    configure_file(packaging/wheel.cmake.in wheel.cmake @ONLY)
    install(SCRIPT ${PROJECT_BINARY_DIR}/wheel.cmake)
else()
    include(cmake/Deb.cmake)
endif()

# libcuwhy_inject.so, which the driver loads into the user's program. It takes only what it uses from the layers below
# it, exports one function, and is never sanitized, since the program is not.
file(GLOB inject_sources CONFIGURE_DEPENDS src/inject/*.c)
file(GLOB inject_support CONFIGURE_DEPENDS src/base/*.c src/binary/*.c src/gpu/*.c)

add_library(cuwhy_inject_support STATIC ${inject_support})
add_library(cuwhy_inject MODULE ${inject_sources})
set_target_properties(cuwhy_inject cuwhy_inject_support PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_link_libraries(cuwhy_inject PRIVATE cuwhy_inject_support ${libraries})
target_link_options(cuwhy_inject PRIVATE LINKER:--as-needed,--no-undefined,--exclude-libs,ALL,-z,nodelete)

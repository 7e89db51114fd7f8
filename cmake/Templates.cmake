# Embeds the fixed parts of the man page and the completion scripts as the strings that src/cli/template.h declares.
# Editing one runs CMake again.
set(definitions "#include \"cli/template.h\"\n")
foreach(name completion.bash completion.zsh manual.roff)
    set(template ${PROJECT_SOURCE_DIR}/src/cli/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${template})
    file(READ ${template} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(MAKE_C_IDENTIFIER template_${name} symbol)
    string(APPEND definitions "const char ${symbol}[] = \"${bytes}\";\n")
endforeach()
file(CONFIGURE OUTPUT templates.c CONTENT "@definitions@" @ONLY)
target_sources(cuwhy_core PRIVATE ${PROJECT_BINARY_DIR}/templates.c)

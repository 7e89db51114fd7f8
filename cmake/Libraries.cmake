# Sets `libraries` to all that cuwhy links. pip runs no set-up script, so one message names every missing package.
find_package(Threads REQUIRED)
set(libraries Threads::Threads ${CMAKE_DL_LIBS} m)
set(missing_packages "")

macro(need_library name header package)
    find_library(${name}_LIBRARY ${name})
    find_path(${name}_INCLUDE ${header})
    if(${name}_LIBRARY AND ${name}_INCLUDE)
        list(APPEND libraries ${${name}_LIBRARY})
        include_directories(SYSTEM ${${name}_INCLUDE})
    else()
        string(APPEND missing_packages " ${package}")
    endif()
endmacro()

need_library(elf gelf.h libelf-dev)
need_library(z zlib.h zlib1g-dev)
need_library(zstd zstd.h libzstd-dev)
need_library(lz4 lz4.h liblz4-dev)
need_library(iberty libiberty/demangle.h libiberty-dev)
need_library(jansson jansson.h libjansson-dev)
need_library(xxhash xxhash.h libxxhash-dev)
need_library(zip zip.h libzip-dev)

# libdw is loaded only when it is needed. A wheel carries it under a name of its own.
set(linked ${libraries})
need_library(dw elfutils/libdw.h libdw-dev)
set(libraries ${linked})
set(libdw_name libdw.so.1)
if(SKBUILD)
    set(libdw_name libcuwhy_dw.so.1)
endif()
set_source_files_properties(src/timeline/places_file.c PROPERTIES COMPILE_DEFINITIONS LIBDW_NAME="${libdw_name}")

if(missing_packages)
    message(FATAL_ERROR "Libraries that cuwhy is built with are missing. On Debian or Ubuntu, run:\n"
                        "  sudo apt-get install${missing_packages}\n"
                        "Elsewhere, install their equivalents. A built wheel needs none of them.")
endif()

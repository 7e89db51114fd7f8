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

# These are loaded only when they are needed: libzip alone, with the OpenSSL that it links, adds 2 MB and a millisecond.
set(linked ${libraries})
need_library(zip zip.h libzip-dev)
need_library(dw elfutils/libdw.h libdw-dev)
set(libraries ${linked})

if(missing_packages)
    message(FATAL_ERROR "Libraries that cuwhy is built with are missing. On Debian or Ubuntu, run:\n"
                        "  sudo apt-get install${missing_packages}\n"
                        "Elsewhere, install their equivalents. A built wheel needs none of them.")
endif()

# A wheel carries each under a name of its own.
get_filename_component(zip_file ${zip_LIBRARY} REALPATH)
string(REGEX REPLACE ".*\\.so\\.([0-9]+).*" "\\1" zip_version ${zip_file})
set(name_start lib)
if(SKBUILD)
    set(name_start libcuwhy_)
endif()
set_source_files_properties(src/timeline/places_file.c PROPERTIES COMPILE_DEFINITIONS LIBDW_NAME="${name_start}dw.so.1")
set_source_files_properties(src/input/wheel.c PROPERTIES COMPILE_DEFINITIONS LIBZIP_NAME="${name_start}zip.so.${zip_version}")

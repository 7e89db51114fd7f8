# find_package(cuwhy) reads this file. It gives the program cuwhy::cuwhy, the header cuwhy_keep.h as cuwhy::keep, and
#
#   cuwhy_add_check(<target> [ALL] [NO_LINEINFO] [NAME <name>] [FAIL_ON warning|note] [BASELINE <file>]
#                   [BLOCK <x[,y[,z]]>] [ARCH <sm_NN>] [FORMAT <format>] [OUTPUT <file>] [OPTIONS <word>...])
#
# which adds the target cuwhy-<target>, to check the machine code that <target> was built to. docs/install.md has more.
if(CMAKE_VERSION VERSION_LESS 3.18)
    set(cuwhy_FOUND FALSE)
    set(cuwhy_NOT_FOUND_MESSAGE "cuwhy needs CMake 3.18 or later")
    return()
endif()
cmake_policy(VERSION 3.18...3.31)

# A check first runs this file as a script, with the objects as arguments, since cuwhy's own messages cannot name targets.
# A leading blank keeps a message on one line.
function(_cuwhy_require_gpu_code)
    math(EXPR last "${CMAKE_ARGC} - 1")
    foreach(index RANGE ${last})
        set(object "${CMAKE_ARGV${index}}")
        if(object MATCHES "\\.cu\\.o(bj)?$")
            return()
        elseif(object MATCHES "\\.o(bj)?$" AND EXISTS "${object}")
            file(STRINGS "${object}" section REGEX "nv_(rel)?fatbin" LIMIT_COUNT 1)
            if(section)
                return()
            endif()
        endif()
    endforeach()
    message(FATAL_ERROR " cuwhy_add_check: '${_cuwhy_target}' compiles no CUDA code of its own, and the libraries that it"
                        " links are not checked with it; call cuwhy_add_check for the library that holds the kernels")
endfunction()

if(CMAKE_SCRIPT_MODE_FILE AND DEFINED _cuwhy_target)
    if(_cuwhy_input STREQUAL _cuwhy_archive)
        _cuwhy_require_gpu_code()
    endif()
    if(_cuwhy_baseline AND NOT EXISTS "${_cuwhy_baseline}")
        message(FATAL_ERROR " ${_cuwhy_baseline}: there is no such baseline yet; build the target ${_cuwhy_name}-baseline"
                            " to make it")
    endif()
    return()
endif()

function(_cuwhy_import)
    get_filename_component(prefix "${CMAKE_CURRENT_FUNCTION_LIST_FILE}" REALPATH)
    get_filename_component(prefix "${prefix}/../../../.." ABSOLUTE)
    add_executable(cuwhy::cuwhy IMPORTED GLOBAL)
    set_target_properties(cuwhy::cuwhy PROPERTIES IMPORTED_LOCATION "${prefix}/bin/cuwhy")
    add_library(cuwhy::keep INTERFACE IMPORTED GLOBAL)
    target_include_directories(cuwhy::keep INTERFACE "${prefix}/include")
endfunction()

if(NOT TARGET cuwhy::cuwhy)
    _cuwhy_import()
endif()

# Sets `input` to the file that holds the target's own kernels, and `gather` to the commands that make it.
# Its objects go into a thin archive, where cuwhy passes over those with no GPU code. With separable compilation only
# the linked file has the final code. Unless `baseline` is empty, the commands fail without that file.
function(_cuwhy_choose_input target name baseline)
    set(archive "${CMAKE_CURRENT_BINARY_DIR}/${name}$<$<BOOL:$<CONFIG>>:-$<CONFIG>>.a")
    set(input "${archive}")
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
        set(input "$<IF:$<BOOL:$<TARGET_PROPERTY:${target},CUDA_SEPARABLE_COMPILATION>>,$<TARGET_FILE:${target}>,${input}>")
    endif()
    set(input "${input}" PARENT_SCOPE)
    set(gather COMMAND "${CMAKE_COMMAND}" -D_cuwhy_target=${target} -D_cuwhy_name=${name} "-D_cuwhy_input=${input}"
                       "-D_cuwhy_archive=${archive}" "-D_cuwhy_baseline=${baseline}"
                       -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}" "$<TARGET_OBJECTS:${target}>"
               COMMAND "${CMAKE_COMMAND}" -E rm -f "${archive}"
               COMMAND "${CMAKE_AR}" qcST "${archive}" "$<TARGET_OBJECTS:${target}>" PARENT_SCOPE)
endfunction()

# Sets `target` to the one that is built, if it is an alias.
function(_cuwhy_resolve target)
    if(NOT TARGET "${target}")
        message(FATAL_ERROR "cuwhy_add_check: '${target}' is not a target; name one that is defined above this call")
    endif()
    get_target_property(type ${target} TYPE)
    get_target_property(imported ${target} IMPORTED)
    if(imported OR type MATCHES "^(INTERFACE_LIBRARY|UTILITY)$")
        message(FATAL_ERROR "cuwhy_add_check: '${target}' compiles nothing here; name a target with CUDA sources")
    endif()
    get_target_property(aliased ${target} ALIASED_TARGET)
    if(aliased)
        set(target ${aliased} PARENT_SCOPE)
    endif()
endfunction()

macro(_cuwhy_pass words option keyword)
    if(DEFINED arg_${keyword})
        list(APPEND ${words} ${option} "${arg_${keyword}}")
    endif()
endmacro()

function(cuwhy_add_check target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "ALL;NO_LINEINFO" "NAME;FAIL_ON;BASELINE;BLOCK;ARCH;FORMAT;OUTPUT" OPTIONS)
    _cuwhy_resolve("${target}")
    if(DEFINED arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "cuwhy_add_check: unknown '${arg_UNPARSED_ARGUMENTS}'; cuwhy's own options go after OPTIONS")
    elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
        message(FATAL_ERROR "cuwhy_add_check: ${arg_KEYWORDS_MISSING_VALUES} needs a value")
    endif()
    if(NOT DEFINED arg_NAME)
        set(arg_NAME cuwhy-${target})
    endif()
    if(NOT DEFINED arg_FORMAT)
        set(arg_FORMAT short)
    endif()
    if(DEFINED arg_BASELINE)
        get_filename_component(arg_BASELINE "${arg_BASELINE}" ABSOLUTE)
    endif()
    if(DEFINED arg_OUTPUT)
        get_filename_component(arg_OUTPUT "${arg_OUTPUT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
    endif()
    if(NOT arg_NO_LINEINFO)
        target_compile_options(${target} PRIVATE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-lineinfo>")
    endif()

    _cuwhy_choose_input(${target} ${arg_NAME} "${arg_BASELINE}")
    set(check cuwhy::cuwhy check "${input}" ${arg_OPTIONS})
    _cuwhy_pass(check --block BLOCK)
    _cuwhy_pass(check --arch ARCH)
    set(report --format ${arg_FORMAT})
    _cuwhy_pass(report --fail-on FAIL_ON)
    _cuwhy_pass(report --baseline BASELINE)
    _cuwhy_pass(report --output OUTPUT)

    # cuwhy gives paths relative to where it runs. An IDE takes them from the build's root, other readers from the
    # project's.
    set(folder "${CMAKE_SOURCE_DIR}")
    if(arg_FORMAT STREQUAL "short")
        set(folder "${CMAKE_BINARY_DIR}")
    endif()
    set(how WORKING_DIRECTORY "${folder}" COMMAND_EXPAND_LISTS VERBATIM)
    set(all "")
    if(arg_ALL)
        set(all ALL)
    endif()

    add_custom_target(${arg_NAME} ${all} ${gather} COMMAND ${check} ${report} ${how}
                      COMMENT "Checking the kernels of ${target}")
    add_dependencies(${arg_NAME} ${target})
    if(NOT TARGET cuwhy-check)
        add_custom_target(cuwhy-check)
    endif()
    add_dependencies(cuwhy-check ${arg_NAME})
    if(DEFINED arg_BASELINE)
        _cuwhy_choose_input(${target} ${arg_NAME} "")
        add_custom_target(${arg_NAME}-baseline ${gather}
                          COMMAND ${check} --format short --write-baseline "${arg_BASELINE}" ${how}
                          COMMENT "Recording the findings of ${target}")
        add_dependencies(${arg_NAME}-baseline ${target})
    endif()
endfunction()

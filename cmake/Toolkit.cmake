# Finds the headers of the driver and CUPTI: in the wheels that pip fetches for a build, in the toolkit, or in the wheels
# that set-up installs. Nothing of NVIDIA's is linked.
find_program(NVCC nvcc PATHS ${PROJECT_SOURCE_DIR}/build/tools/bin /usr/local/cuda/bin)
get_filename_component(toolkit "${NVCC}" REALPATH)
get_filename_component(toolkit "${toolkit}/../.." ABSOLUTE)
set(header_folders ${toolkit}/include ${toolkit}/extras/CUPTI/include ${PROJECT_SOURCE_DIR}/build/tools/include)

function(need_cuda_header variable header)
    find_path(${variable} ${header} HINTS ${header_folders} PATH_SUFFIXES nvidia/cu13/include)
    if(NOT ${variable})
        message(FATAL_ERROR "CUDA's header ${header} was not found. Build with `make` or pip, which fetch it, "
                            "or put the nvcc of a CUDA toolkit on PATH.")
    endif()
    include_directories(SYSTEM ${${variable}})
endfunction()

need_cuda_header(CUDA_INCLUDE cuda_occupancy.h) # not cuda.h, since Linux has one of its own
need_cuda_header(CUDA_CRT_INCLUDE crt/host_defines.h)
need_cuda_header(CUPTI_INCLUDE cupti_sass_metrics.h)

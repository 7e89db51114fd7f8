# Finds the headers of the driver and CUPTI, in the toolkit or in the wheels that set-up installs. Nothing of NVIDIA's
# is linked.
find_program(NVCC nvcc PATHS ${PROJECT_SOURCE_DIR}/build/tools/bin /usr/local/cuda/bin)
get_filename_component(toolkit "${NVCC}" REALPATH)
get_filename_component(toolkit "${toolkit}/../.." ABSOLUTE)
set(header_folders ${toolkit}/include ${toolkit}/extras/CUPTI/include ${PROJECT_SOURCE_DIR}/build/tools/include)

# cuda_occupancy.h marks the folder, since Linux has a cuda.h of its own.
find_path(CUDA_INCLUDE cuda_occupancy.h HINTS ${header_folders} REQUIRED)
find_path(CUPTI_INCLUDE cupti_sass_metrics.h HINTS ${header_folders} REQUIRED)
include_directories(SYSTEM ${CUDA_INCLUDE} ${CUPTI_INCLUDE})

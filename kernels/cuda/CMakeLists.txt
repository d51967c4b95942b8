# The CUDA back end. It is left out, with a message, where something that it needs is missing.
find_package(CUDAToolkit 13 QUIET)
if(CUDAToolkit_FOUND)
  find_path(cudnn_include cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS} $ENV{CUDNN_ROOT}/include)
  find_library(cudnn_library NAMES cudnn libcudnn.so.9
               HINTS ${CUDAToolkit_LIBRARY_DIR} $ENV{CUDNN_ROOT}/lib)
endif()
if(NOT (CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cublas AND cudnn_include AND cudnn_library))
  message(STATUS "The GPU back end is left out: it needs CUDA 13, cuBLAS and cuDNN 9")
  return()
endif()

# nvcc is called directly: enabling CUDA as a language would take longer than this one file does.
# The driver compiles the PTX for any GPU from 7.5 on; Hopper gets machine code made from it.
# Without fused multiply-adds, the routines round as they do in the tests on the CPU.
add_custom_command(
  OUTPUT routines.o
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c ${CMAKE_CURRENT_SOURCE_DIR}/routines.cu -o routines.o
          -I${tenon_SOURCE_DIR} -I${tenon_SOURCE_DIR}/include -MD -MF routines.d
          -MT ${CMAKE_CURRENT_BINARY_DIR}/routines.o
          -arch=compute_75 -code=compute_75,sm_90 -lineinfo -fmad=false
          -Xcompiler=-fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics
          $<$<BOOL:${TENON_WERROR}>:-Werror=all-warnings>
  DEPENDS routines.cu
  DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/routines.d
  COMMAND_EXPAND_LISTS VERBATIM)

# The host code, which the tests also link with a stand-in for the GPU.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tn_cuda_host OBJECT ${sources})
target_include_directories(tn_cuda_host PUBLIC
                           $<TARGET_PROPERTY:tn_kernels,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(tn_cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} ${cudnn_include})
target_link_libraries(tn_cuda_host PUBLIC ${cudnn_library} m)

add_library(tenon_cuda MODULE ${CMAKE_CURRENT_BINARY_DIR}/routines.o)
target_link_libraries(tenon_cuda PRIVATE tn_cuda_host CUDA::cublas CUDA::cudart_static)
target_link_options(tenon_cuda PRIVATE -Wl,--no-undefined -Wl,--exclude-libs,ALL)
set_target_properties(tenon_cuda PROPERTIES OUTPUT_NAME tenon-cuda LINKER_LANGUAGE C
                      LIBRARY_OUTPUT_DIRECTORY ${tenon_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)

# It is installed only on request, so that the Debian package does not depend on CUDA.
if(TENON_INSTALL)
  include(GNUInstallDirs)
  install(TARGETS tenon_cuda DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT gpu EXCLUDE_FROM_ALL)
endif()

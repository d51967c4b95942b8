set(simd ${CMAKE_CURRENT_SOURCE_DIR}/cpu/simd)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(other_processors "/avx[^/]*$")
endif()

tenon_layer(kernels USES infer graph LIBRARIES Threads::Threads PkgConfig::pcre2 ${CMAKE_DL_LIBS}
            EXCLUDE /kernels/cuda/ ${other_processors})
target_include_directories(tn_kernels SYSTEM PRIVATE ${openblas_INCLUDE_DIRS})

if(TENON_FUZZ) # Tracing each comparison of an inner loop costs more than it finds.
  target_compile_options(tn_kernels PRIVATE -fno-sanitize-coverage=trace-cmp)
endif()

set(tuned ${vectorised} -ffp-contract=fast)
set_source_files_properties(cpu/attention_scores.c cpu/binary.c cpu/byte_product.c cpu/byte_words.c cpu/codes.c cpu/packed_weights.c
                            cpu/quantise.c cpu/resize.c cpu/rotary.c PROPERTIES COMPILE_OPTIONS "${vectorised}")
set_source_files_properties(${simd}/portable.c PROPERTIES COMPILE_OPTIONS "${tuned}")
set_source_files_properties(${simd}/avx2.c PROPERTIES COMPILE_OPTIONS "${tuned};-mavx2;-mfma;-mf16c")
set_source_files_properties(${simd}/avx512.c PROPERTIES COMPILE_OPTIONS "${tuned};-mavx512bw;-mfma")
if(TENON_FUZZ) # Clang takes minutes to optimise this one once it is instrumented.
  set_property(SOURCE ${simd}/avx512.c APPEND PROPERTY COMPILE_OPTIONS -O0)
endif()

option(TENON_CUDA "Build the GPU back end, if the CUDA toolkit and cuDNN are found" ON)
if(TENON_CUDA)
  add_subdirectory(cuda)
endif()

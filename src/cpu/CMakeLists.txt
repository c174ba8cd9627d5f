glia_core_sources(backend.c bands.c copy.c direct.c geometry.c isa.c job.c peak.c pointwise.c program.c reduce.c reference.c
                  resize.c slide.c sweep.c weight_gradient.c winograd.c)
glia_core_sources(align.c batch_product.c recurrent.c region_pool.c sequence.c)

# The vector kernels are compiled once for each instruction set; isa.c picks one when a context is made.
function(glia_instruction_set name)
  add_library(glia_simd_${name} OBJECT simd/elementwise.c simd/multiply.c simd/rows.c simd/slide.c simd/table.c
                                       simd/sequence.c simd/winograd.c)
  target_link_libraries(glia_simd_${name} PRIVATE glia_flags)
  target_compile_definitions(glia_simd_${name} PRIVATE ISA=${name})
  target_compile_options(glia_simd_${name} PRIVATE -O2 -fopenmp-simd -ffp-contract=fast -fno-math-errno
                                                   -fno-trapping-math -fno-strict-aliasing ${ARGN}
                                                   $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
  glia_core_sources($<TARGET_OBJECTS:glia_simd_${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  glia_instruction_set(neon)
else()
  glia_instruction_set(baseline)
  glia_instruction_set(avx2 -mavx2 -mfma -mtune=haswell)
  glia_instruction_set(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mtune=icelake-server
                       -mprefer-vector-width=512)
endif()

# The Python tests beside this file drive these programs; CTest does not run them, since they need PyTorch.
add_executable(oracle_probe probe.c)
target_link_libraries(oracle_probe PRIVATE glia_full)
add_executable(oracle_op_samples op_samples.c)
target_link_libraries(oracle_op_samples PRIVATE glia_full)
add_executable(oracle_run_onnx run_onnx.c)
target_link_libraries(oracle_run_onnx PRIVATE glia_full)
add_executable(oracle_sequence_probe sequence_probe.c)
target_link_libraries(oracle_sequence_probe PRIVATE glia_full)

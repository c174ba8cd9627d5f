# Each example is a program that sees only the public headers, checks its own result, and runs as a test.
function(glia_example name library)
  add_executable(example_${name} ${name}.c)
  target_include_directories(example_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(example_${name} PRIVATE ${library})
endfunction()

set(runs ${CMAKE_CURRENT_BINARY_DIR}/runs)
add_test(NAME example_clean COMMAND ${CMAKE_COMMAND} -E rm -rf ${runs})
set_tests_properties(example_clean PROPERTIES FIXTURES_SETUP no_runs)

foreach(name backpropagation custom_op)
  glia_example(${name} glia_core)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()

foreach(name house_prices good_apples own_network)
  glia_example(${name} glia_full)
endforeach()
add_test(NAME example_house_prices COMMAND example_house_prices ${CMAKE_CURRENT_SOURCE_DIR}/houses.csv ${runs}/houses)
add_test(NAME example_good_apples COMMAND example_good_apples)
add_test(NAME example_own_network COMMAND example_own_network ${runs}/spirals)
set_tests_properties(example_house_prices example_own_network PROPERTIES FIXTURES_REQUIRED no_runs)
set_tests_properties(example_house_prices PROPERTIES FIXTURES_SETUP house_model)

glia_example(predict glia_core)
add_test(NAME example_predict COMMAND example_predict ${runs}/houses)
set_tests_properties(example_predict PROPERTIES FIXTURES_REQUIRED house_model PASS_REGULAR_EXPRESSION "costs 29[0-9]\\.")

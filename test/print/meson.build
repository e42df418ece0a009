host_tests += {'print': files('metal_test.cpp', 'print_test.cpp')}

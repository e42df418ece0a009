host_tests += {'print': files('print_test.cpp')}

host_tests += {'compile': files('compile_test.cpp')}

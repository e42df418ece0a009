host_tests += {'ir': files('ir_test.cpp')}

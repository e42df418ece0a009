host_tests += {'ir': files('dump_test.cpp', 'ir_test.cpp', 'stage_test.cpp')}

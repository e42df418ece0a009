host_tests += {'support': files('data_type_test.cpp', 'scalars_test.cpp')}

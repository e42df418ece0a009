host_tests += {'layout': files('layout_test.cpp')}

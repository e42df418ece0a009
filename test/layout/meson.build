host_tests += {'layout': files('layout_test.cpp', 'shuffles_test.cpp')}

core_sources += files('matrix_instructions.cpp', 'target.cpp')

runtime_sources += files('description.cpp')

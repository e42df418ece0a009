core_sources += files('target.cpp')

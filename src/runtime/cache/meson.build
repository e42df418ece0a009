runtime_sources += files('entry.cpp', 'folder.cpp', 'programs.cpp')

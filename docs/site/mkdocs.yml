site_name: Tilewright
docs_dir: !ENV TILEWRIGHT_PAGES
use_directory_urls: false
theme:
  name: material
  font: false
  features: [navigation.sections, toc.integrate, content.code.copy]
extra_css: [wide.css]
plugins: [search]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: |
  /*/**
  !/docs/*.md
nav:
  - Tilewright: README.md
  - API reference: api/index.html
  - Lessons:
      - examples/README.md
      - 1. A first kernel: examples/01_first_kernel.cpp.md
      - 2. An image filter: examples/02_image_filter.cpp.md
      - 3. Borders and textures: examples/03_borders_and_textures.cpp.md
      - 4. Softmax: examples/04_softmax.cpp.md
      - 5. GEMM: examples/05_gemm.cpp.md
      - 6. Fusion: examples/06_fusion.cpp.md
      - 7. Tuning: examples/07_tuning.cpp.md
      - 8. Embedding: examples/08_embedding.cpp.md
      - 9. Debugging: examples/09_debugging.cpp.md
      - 10. Ahead of time: examples/10_ahead_of_time.c.md
      - 11. An image pipeline: examples/11_image_pipeline.cpp.md
      - 12. A simulation: examples/12_simulation.cpp.md
      - 13. A scan and a sort: examples/13_scan_and_sort.cpp.md
  - Writing kernels:
      - docs/language.md
      - docs/math.md
      - docs/low-bit.md
      - docs/storage.md
      - docs/fusion.md
      - docs/tensor-cores.md
      - docs/vendors.md
      - docs/inspecting.md
      - docs/ckw.md
  - Running them:
      - docs/runtime.md
      - docs/command.md
      - docs/kernels.md
      - docs/primitives.md
      - docs/attention.md
      - docs/tuning.md
      - docs/cache.md
      - docs/performance.md
      - docs/resnet.md
      - docs/chat.md
  - Shipping them:
      - docs/installing.md
      - docs/embedding.md
      - docs/ahead-of-time.md
      - docs/platforms.md
      - docs/back-ends.md
      - docs/gles.md
      - docs/metal.md
      - docs/drivers.md
  - The project:
      - docs/building.md
      - docs/architecture.md
      - CHANGELOG.md

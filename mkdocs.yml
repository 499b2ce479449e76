site_name: hwsim
site_description: Emulate neural networks on digital, fixed-point, analog and optical hardware.
exclude_docs: "*.py"
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start:
      - A first study: index.md
  - Guides:
      - A trade-off study of your own model: guides/trade-off.md
      - A fault campaign with a repair: guides/faults.md
      - A filter on an OpenCL device: guides/filter.md
      - Adding a paradigm, a cell or hardware: extending.md
  - Studies:
      - Study files and results: studies.md
      - Importing a trained model: importing.md
      - Cost: cost.md
      - Error budgets and search: search.md
      - Faults: faults.md
      - Repairs: repair.md
  - Hardware models:
      - Hardware, chips and arrays: hardware.md
      - Fixed point: fixed-point.md
      - Analog crossbars: analog.md
      - Optical multipliers: optical.md
      - Keys: keys.md
      - Presets: presets.md
  - Paradigms:
      - Conventions and the atlas: paradigms/index.md
      - Foundations: paradigms/foundations.md
      - Feedback memories: paradigms/feedback-memories.md
      - Feedforward memories: paradigms/feedforward-memories.md
      - Competitive networks: paradigms/competitive.md
      - Error-correcting units: paradigms/error-correcting.md
      - Gradient descent: networks.md
      - Sequences: paradigms/sequences.md
      - Stochastic and reinforcement: paradigms/stochastic.md
  - Under the hood:
      - Engines, devices and kernels: engines.md
      - Validation: validation.md
      - Performance: performance.md
      - Architecture: architecture.md

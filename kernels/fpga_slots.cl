// On an FPGA the workspace holds one vector, in on-chip memory.

#define SPACE local

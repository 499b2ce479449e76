// On a GPU the workspace is (chips, slots, vectors), and neighbouring work items take neighbouring
// vectors. Every access of a stage is then coalesced.

#define SPACE global
#define PITCH v.pitch

// One mma.sync of fp8 inputs into fp16, for each tile on standard input.
// A tile is x (16 × 32 bytes), w (8 × 32 bytes) and a bias (8 halves). Its result is 16 × 8 halves.
#include <cstdio>

struct Tile { unsigned x[16][8], w[8][8], bias[4]; };
struct Sums { unsigned pairs[16][4]; };

__managed__ Tile tile;
__managed__ Sums sums;

#define TEXT(format) #format
#define MMA(format) "mma.sync.aligned.m16n8k32.row.col.f16." TEXT(format) "." TEXT(format) ".f16 "

__global__ void multiply() {
    int row = threadIdx.x / 4, part = threadIdx.x % 4;
    asm(MMA(FORMAT) "{%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%8, %8};"
        : "=r"(sums.pairs[row][part]), "=r"(sums.pairs[row + 8][part])
        : "r"(tile.x[row][part]), "r"(tile.x[row + 8][part]),
          "r"(tile.x[row][part + 4]), "r"(tile.x[row + 8][part + 4]),
          "r"(tile.w[row][part]), "r"(tile.w[row][part + 4]), "r"(tile.bias[part]));
}

int main() {
    for (Tile read; fread(&read, sizeof read, 1, stdin);) {
        tile = read;
        multiply<<<1, 32>>>();
        if (cudaDeviceSynchronize()) return 1;
        Sums result = sums;
        fwrite(&result, sizeof result, 1, stdout);
    }
}

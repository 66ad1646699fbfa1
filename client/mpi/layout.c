/* MPI counts in int, so what is longer becomes so many full blocks and a rest. */
#include "client/mpi/layout.h"

enum {
    BLOCK = 1 << 30,
};

static MPI_Datatype vector(size_t count, MPI_Datatype item, size_t stride)
{
    MPI_Datatype type;
    MPI_Type_create_hvector((int)count, 1, (MPI_Aint)stride, item, &type);
    return type;
}

static MPI_Datatype repeat(size_t count, MPI_Datatype item, size_t stride)
{
    if (count <= BLOCK)
        return vector(count, item, stride);
    size_t blocks = count / BLOCK;
    MPI_Datatype block = vector(BLOCK, item, stride);
    MPI_Datatype parts[] = {vector(blocks, block, BLOCK * stride),
                            vector(count % BLOCK, item, stride)};
    MPI_Aint offsets[] = {0, (MPI_Aint)(blocks * BLOCK * stride)};
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1}, offsets, parts, &type);
    MPI_Type_free(&block);
    MPI_Type_free(&parts[0]);
    MPI_Type_free(&parts[1]);
    return type;
}

MPI_Datatype layout_new(size_t rows, size_t row_size, size_t stride)
{
    MPI_Datatype row = repeat(row_size, MPI_BYTE, 1);
    MPI_Datatype type = repeat(rows, row, stride);
    MPI_Type_free(&row);
    MPI_Type_commit(&type);
    return type;
}

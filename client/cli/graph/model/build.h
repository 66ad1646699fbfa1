/* Builds the model of a source, and narrows it to the part that the user asks for. */
#pragma once

#include "client/cli/graph/model/model.h"

/*
 * Makes a model with all its edges, for the caller to free. Outcomes that are connected to no job
 * are left out. The source has to outlive the model.
 */
model *model_build(source *from);

/* Keeps only the vertices with `focus` set, what they depend on, and what depends on them. */
void model_narrow(model *graph);

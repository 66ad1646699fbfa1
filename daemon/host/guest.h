/* A job as its host knows it, and the kernel API as a host provides it. */
#pragma once

#include "daemon/host/step.h"

struct guest {
    phl_job face; /* first */
    struct step *step;
    bool has_family; /* so its body may be in use after its last step */
    alignas(max_align_t) char body[];
};

extern const struct phl_api guest_api;

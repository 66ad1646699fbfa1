#include "daemon/inspect/wire.h"

#include "proto/frame.h"

void wire_fault(Phlwire__Error *error, const struct fault *fault)
{
    *error = (Phlwire__Error)PHLWIRE__ERROR__INIT;
    error->code = fault->code;
    error->message = wire_text(fault->message);
    error->origin = fault->origin;
    error->kernel = wire_text(fault->kernel);
}

void wire_outcome(Phlwire__Settled *settled, Phlwire__Error *error, uint64_t handle,
                  struct outcome *outcome)
{
    int state = outcome_state(outcome);
    *settled = (Phlwire__Settled)PHLWIRE__SETTLED__INIT;
    settled->handle = handle;
    settled->state = (Phlwire__State)state;
    if (state == PHL_DONE) {
        settled->result = (ProtobufCBinaryData){outcome->result_size, outcome->result};
    } else if (state != PHL_PENDING) {
        wire_fault(error, outcome->fault);
        settled->error = error;
    }
}

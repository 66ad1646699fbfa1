#include "daemon/inspect/wire.h"

#include "proto/frame.h"

void wire_error(Phlwire__Error *wire, const struct error *error)
{
    *wire = (Phlwire__Error)PHLWIRE__ERROR__INIT;
    wire->code = error->code;
    wire->message = wire_text(error->message);
    wire->origin = error->origin;
    wire->kernel = wire_text(error->kernel);
}

void wire_outcome(Phlwire__Settled *settled, Phlwire__Error *wire, uint64_t handle,
                  struct outcome *outcome)
{
    int state = outcome_state(outcome);
    *settled = (Phlwire__Settled)PHLWIRE__SETTLED__INIT;
    settled->handle = handle;
    settled->state = (Phlwire__State)state;
    if (state == PHL_DONE) {
        settled->result = (ProtobufCBinaryData){outcome->result_size, outcome->result};
    } else if (state != PHL_PENDING) {
        wire_error(wire, outcome->error);
        settled->error = wire;
    }
}

#include "client/cli/plugin/session-plugins.h"

#include "client/cli/command/command.h"
#include "client/cli/output/report.h"

const char *session_plugin, *session_plugin_is_trusted;

int session_plugins_check(void)
{
    if (session_plugin_is_trusted && !session_plugin)
        return report(CODE_USAGE, "--trusted needs --plugin");
    return CODE_SUCCESS;
}

int session_plugins_load(phl_connection *connection, bool is_detached)
{
    uint32_t flags = session_plugin_is_trusted ? PHL_TRUSTED : is_detached ? PHL_LOG_OUTPUT : 0;
    size_t count;
    const struct flag_use *uses = command_flag_uses(&count);
    int error = 0;
    for (size_t i = 0; !error && i < count; i++)
        if (uses[i].value == &session_plugin)
            error = phl_plugin_load(connection, uses[i].text, flags);
    return error ? report_call(error) : CODE_SUCCESS;
}

/*
 * Names values whose sizes are fixed: "whole" is a matrix of 4 by 4 letters, "tile" is its top
 * right quarter, and "alias" is the middle two of the four digits in "digits".
 */
#include "tests/cli/client.h"

#include <phalanstery/client.h>

int main(void)
{
    phl_connection *connection;
    phl_value whole, tiles[4], digits, alias;
    check(phl_connect(NULL, &connection));
    check(phl_value_from(connection, "abcdefghijklmnop", 16, &whole));
    check(phl_value_tile(whole, 4, 4, 2, 2, tiles, 4, NULL));
    check(phl_value_from(connection, "0123", 4, &digits));
    check(phl_value_alias(digits, 1, 2, PHL_WRITE, &alias));
    check(phl_publish(whole, "whole", NULL));
    check(phl_publish(tiles[1], "tile", NULL));
    check(phl_publish(digits, "digits", NULL));
    check(phl_publish(alias, "alias", NULL));
    check(phl_finish(connection, PHL_FOREVER, NULL) == PHL_DONE ? 0 : -1);
    phl_disconnect(connection);
    return 0;
}

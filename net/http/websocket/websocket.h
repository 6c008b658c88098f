#pragma once

// WebSocket (RFC 6455) at both ends.

#include <evco/net/http/websocket/connect.h>
#include <evco/net/http/websocket/message.h>
#include <evco/net/http/websocket/options.h>
#include <evco/net/http/websocket/socket.h>
#include <evco/net/http/websocket/upgrade.h>

#pragma once

// All of evco's HTTP library. The runtime itself is <evco/evco.h>.

#include <evco/net/http/files/directory.h>
#include <evco/net/http/form/form.h>
#include <evco/net/http/form/multipart.h>
#include <evco/net/http/handler/handler.h>
#include <evco/net/http/handler/router.h>
#include <evco/net/http/message/body.h>
#include <evco/net/http/message/content_type.h>
#include <evco/net/http/message/cookie.h>
#include <evco/net/http/message/date.h>
#include <evco/net/http/message/error.h>
#include <evco/net/http/message/event_writer.h>
#include <evco/net/http/message/headers.h>
#include <evco/net/http/message/method.h>
#include <evco/net/http/message/parameters.h>
#include <evco/net/http/message/request.h>
#include <evco/net/http/message/response.h>
#include <evco/net/http/message/status.h>
#include <evco/net/http/middleware/access_log.h>
#include <evco/net/http/middleware/cors.h>
#include <evco/net/http/middleware/gzip.h>
#include <evco/net/http/middleware/timeout.h>
#include <evco/net/http/server/server.h>
#include <evco/net/http/websocket/websocket.h>
#include <evco/net/tls/tls.h>

/*
 * One try at one URL of a mirror. Every request for a mirror passes through here, where it is
 * approved, routed, given credentials and logged, and so is each redirect after it.
 */
#pragma once

#include "mirrors/fetch.h"

/* The reason of a failure for which --offline is to blame. */
#define REASON_OFFLINE "offline"

/* Any final status is success. *@final_url is the last URL that was asked. */
MUST_CHECK bool request_send(struct arena *arena, const struct fetcher *fetcher,
			     const struct mirror *mirror, const struct http_request *request,
			     struct http_response *out, const char **final_url, struct error *err);

/* Approves and logs the reading of a file: folder by other code, such as libgit2. */
MUST_CHECK bool request_admit_folder(const struct fetcher *fetcher, const struct mirror *mirror,
				     const char *url, struct error *err);

/* Logs that a request was refused for the reason in @err, and yields false. @mirror may be NULL. */
bool request_log_refusal(const struct fetcher *fetcher, const struct mirror *mirror,
			 const char *method, const struct url *url, struct error *err);

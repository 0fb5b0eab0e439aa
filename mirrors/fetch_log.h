/* The audit trail of --fetch-log: one line of JSON for each request, sent or refused. */
#pragma once

#include "mirrors/http/http.h"
#include "mirrors/http/url.h"

struct fetch_log {
	const char *path; /* NULL until opened */
	int fd;
};

/* Appends to @path, so that several commands can share one log. */
MUST_CHECK bool fetch_log_open(struct fetch_log *log, const char *path, struct error *err);
void fetch_log_release(struct fetch_log *log);

struct fetch_record {
	const char *mirror, *method;
	const struct url *url;
	const struct url *from; /* what redirected here, or NULL */
	bool was_refused;	/* and so never sent */
	const struct http_response *response;
	const char *error; /* or NULL */
	double seconds;
};

/* Thread-safe, and does nothing without a log. A request that cannot be recorded is a failure. */
MUST_CHECK bool fetch_log_write(const struct fetch_log *log, const struct fetch_record *record,
				struct error *err);

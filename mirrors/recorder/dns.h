/* A name server for which every name is 127.0.0.1. No query goes any further. */
#pragma once

#include "base/text/str.h"

#define DNS_MAX_MESSAGE 512

/* Writes the answer to @query and gives its length, or zero for what is not a query. */
size_t dns_answer(struct str query, uint8_t answer[DNS_MAX_MESSAGE]);

/* Answers on the datagram socket @fd until that is shut down. */
void dns_serve(int fd);

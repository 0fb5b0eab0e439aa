#include "mirrors/address.h"

#include "base/memory/vec.h"

#include <netdb.h>
#include <netinet/in.h>

struct range {
	uint8_t prefix[16];
	unsigned bits;
	const char *restriction;
};

/* From IANA's registries of special-purpose addresses. The first match counts. */
static const struct range ipv4_ranges[] = {
	{ { 0 }, 8, "loopback" }, /* Linux delivers 0.0.0.0 to itself */
	{ { 127 }, 8, "loopback" },
	{ { 169, 254 }, 16, "link-local" },
	{ { 10 }, 8, "private" },
	{ { 172, 16 }, 12, "private" },
	{ { 192, 168 }, 16, "private" },
	{ { 100, 64 }, 10, "private" }, /* carriers' and clouds' shared space */
	{ { 198, 18 }, 15, "private" }, /* set aside for benchmarks, used inside networks */
	{ { 192, 0, 0 }, 24, "reserved" },
	{ { 224 }, 3, "reserved" }, /* multicast, and everything above it */
	{ { 0 }, 0, NULL },
};

static const struct range ipv6_ranges[] = {
	{ { 0 }, 127, "loopback" },
	{ { 0xfe, 0x80 }, 10, "link-local" },
	{ { 0xfc }, 7, "private" },
	{ { 0xfe, 0xc0 }, 10, "private" },
	{ { 0x20, 0x01, 0, 0 }, 32, "reserved" }, /* Teredo, which hides an IPv4 address */
	{ { 0x20 }, 3, NULL },
	{ { 0 }, 0, "reserved" },
};

/* In each, an IPv4 address follows the prefix. */
static const struct range ipv4_carriers[] = {
	{ { [10] = 0xff, 0xff }, 96 },	 /* mapped */
	{ { 0, 0x64, 0xff, 0x9b }, 96 }, /* NAT64 */
	{ { 0x20, 0x02 }, 16 },		 /* 6to4 */
};

static bool is_within(const uint8_t *address, const struct range *range)
{
	unsigned whole = range->bits / 8, rest = range->bits % 8;

	return memcmp(address, range->prefix, whole) == 0 &&
	       (!rest || (address[whole] ^ range->prefix[whole]) >> (8 - rest) == 0);
}

static const char *look_up(const uint8_t *address, const struct range *ranges)
{
	while (!is_within(address, ranges))
		ranges++;
	return ranges->restriction;
}

const char *address_restriction(const struct sockaddr *address)
{
	if (address->sa_family == AF_INET)
		return look_up((const uint8_t *)&((const struct sockaddr_in *)address)->sin_addr,
			       ipv4_ranges);
	if (address->sa_family != AF_INET6)
		return "reserved";
	const uint8_t *bytes = ((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr;

	for (size_t i = 0; i < ARRAY_LEN(ipv4_carriers); i++)
		if (is_within(bytes, &ipv4_carriers[i]))
			return look_up(bytes + ipv4_carriers[i].bits / 8, ipv4_ranges);
	return look_up(bytes, ipv6_ranges);
}

static void answers_release(struct addrinfo **answers)
{
	if (*answers)
		freeaddrinfo(*answers);
}

static bool is_localhost(struct str host)
{
	str_eat_suffix(&host, ".");
	return str_is(host, "localhost") || str_eat_suffix(&host, ".localhost");
}

bool address_resolve_public(struct arena *arena, const struct url *url, const char **addresses,
			    struct error *err)
{
	__attribute__((cleanup(answers_release))) struct addrinfo *answers = NULL;
	struct str host = str_from(url->host);
	struct strings found = { 0 };

	*addresses = NULL;
	/* libcurl and proxies would convert it, and so reach another name than the one judged here.
	 */
	if (!consists_of(url->host, LETTERS DIGITS "-._[]:"))
		return fail(err, FAULT_REJECTED,
			    "%s is not approved: its host is not a plain ASCII name", url->shown);
	if (str_eat_prefix(&host, "["))
		str_eat_suffix(&host, "]");
	/* RFC 6761: these are loopback whatever DNS says, and a proxy would take them so. */
	if (is_localhost(host))
		host = str_from("127.0.0.1");
	if (getaddrinfo(str_dup(arena, host), NULL,
			&(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &answers) != 0)
		return true;
	for (const struct addrinfo *answer = answers; answer; answer = answer->ai_next) {
		const char *restriction = address_restriction(answer->ai_addr);
		char text[NI_MAXHOST] = "";

		getnameinfo(answer->ai_addr, answer->ai_addrlen, text, sizeof(text), NULL, 0,
			    NI_NUMERICHOST);
		if (restriction)
			return fail(err, FAULT_REJECTED,
				    "%s is not approved: it leads to the %s address %s", url->shown,
				    restriction, text);
		strings_pushf(arena, &found, answer->ai_family == AF_INET6 ? "[%s]" : "%s", text);
	}
	*addresses = strings_join(arena, &found, ",");
	return true;
}

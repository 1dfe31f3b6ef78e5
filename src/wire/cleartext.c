#include "wire/cleartext.h"

#include "base/secret.h"
#include "wire/proxy.h"

static bool has_secret_query(const struct url *url)
{
    for (struct slice rest = slice_from(slice_of(url->query), !!url->query[0]); rest.length;) {
        struct slice pair = slice_split(&rest, '&');

        if (secret_by_name(slice_split(&pair, '=')))
            return true;
    }
    return false;
}

bool cleartext_check(const struct url *url, const char *also_sent, struct error *warning)
{
    const char *what = url->credentials[0]     ? "the URL's password"
                       : also_sent             ? also_sent
                       : has_secret_query(url) ? "a credential in the URL's query"
                                               : NULL;

    return !what || url->secure || proxy_is_this_machine(url) ||
           fail(warning, EXIT_USAGE,
                "%s travels unencrypted to %s; use https:// or an SSH tunnel, or leave it out if "
                "the server needs none",
                what, url->authority);
}

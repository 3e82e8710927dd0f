// Layout's operations for arguments that come from a user. Each throws instead of trusting them.
#pragma once

#include "layout/Layout.h"

namespace heddle::checked {

Layout repeat(const Layout &layout, Axis axis, int64_t dim, int64_t count);
Layout replicate(const Layout &layout, Axis axis, int64_t count);
Layout slice(const Layout &layout, int64_t dim);
Layout permute(const Layout &layout, std::span<const int64_t> order);
Layout reshape(const Layout &layout, const Shape &shape);
Layout composeWithInverse(const Layout &layout, const Layout &other);
Layout inverse(const Layout &layout);

void requireElement(const Layout &layout, std::span<const int64_t> element);
/// What classifyConversion, and conflictsOfAccess, need of their arguments.
void requireConvertible(const Layout &from, const Layout &to);
void requireAccess(const Layout &fragment, const Layout &shared);

} // namespace heddle::checked

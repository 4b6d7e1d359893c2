"""All that knows numba.

`jit` is the way in. `parts` turns components into structs, which lie in memory as `layout` says, `optional`
leaves out those that are absent, and `cache` keeps machine code in `cache_files`. `hints`, `lapack`,
`generators`, `methods`, `names`, `simd`, `templates` and `views` reach what numba does not offer. So does
`rsh.machine`, which users' loops import.

`passes` makes compiling quicker, with `inference` and `linking`. `activity` tells when it is going on.

`objectives` makes a C function of a user's objective and its `arguments`, and `elementwise` of a kernel.
Users' code is prepared by `user_functions` and compiled by `checks`, which learns about each variable from
`variables`, looks up each operation in `rules` or `calls`, and inserts the `guards` that they ask for.
`constants` lists what is frozen into such code, `user_keys` makes a key of that, and `user_cache` keeps
the code on disk, in the form that `portable` gives it. `user_njit` puts users' own numba functions there too.
"""

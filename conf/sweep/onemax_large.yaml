# The (1+1) EA and RLS on OneMax with up to ten million bits, simulating only the moves.
algorithm: [one_plus_one, rls]
problem: onemax
n: [1000, 3000, 10000, 30000, 100000, 300000, 1000000, 3000000, 10000000]
runs: 100

"""Every number that decides a verdict, an outage or a rate. docs/verdicts.md lists them."""

HOUR = 3600.0
DAY = 24 * HOUR

# Chance

# Rare enough to change a verdict, although every test gets a try in every pass.
BY_CHANCE = 0.002
# Rare enough to set runs aside, which costs only some data if it is wrong.
UNLIKELY = 0.05
# Rare enough for the gate to keep a job red.
IMPLAUSIBLE = 0.01
# Until its record says otherwise, one run in twenty of a flake is taken to fail, with the weight of 4 runs.
PRIOR_RATE = 0.05
PRIOR_RUNS = 4
# A run this many back says half as much as the latest one.
HALF_WEIGHT_RUNS = 4

# Shares

MOST = 0.5
NEARLY_ALL = 0.8

# Streaks

# One failure proves nothing. For a test that has not failed otherwise, a second in a row does.
SHORTEST_STREAK = 2
# Bad luck explains two failures in a row, but not three with no pass in sight.
PERSISTENT_FAILURES = 3
# What goes on through this many commits is no one commit's, or one afternoon's, doing.
SEVERAL_COMMITS = 3
# A passing trouble, such as a service that is down, is over within this time.
INCIDENT_SECONDS = 6 * HOUR
# Failures in a row on one runner, and passes on others meanwhile, that bad code would hardly ever give.
STUCK_RUNS = 4

# Coming back

# The same thing happening on this many separate occasions is a pattern.
OCCASIONS = 3
# Nobody breaks and mends one test this often, in whatever way.
HABIT_OCCASIONS = 4
# Coming back once is enough where a single time was nearly proof.
TWICE = 2
# Nobody runs the same code this often by hand, with time to start and stop services in between.
MANY_RERUNS = 30

# Branches

# Where its ancestors are unknown, a branch may hold any code that the default branch had this recently.
STALE_SECONDS = 3 * DAY
STALE_COMMITS = 10
# Below this share of a test's runs, the default branch is tested too rarely to be expected to show a flake.
RARELY_ON_TRUNK = 0.1
# With the default branch unknown or untested, failures within this share of the runs may be one regression.
BURST_SHARE = 0.25

# Outages

# A mass failure is this many tests and this share of those executed: with one signature, or with any.
MASS_TESTS = 8
ALIKE_SHARE = 0.1
ANY_SHARE = 0.2
# Where most of a suite fails, fewer will do. And this many with one signature do in a suite of any size.
FEWEST_TESTS = 4
MANY_TESTS = 50
# "Far more" is this many times as many.
FAR_MORE = 3
# Two mass failures pick on the same tests if their overlap goes this far from chance towards complete.
AGREEMENT = 0.25
# A large group of tests that fails together this many times is a cluster of flakes, not an outage.
MANY_OCCASIONS = 20
# A narrow outage fails tests in this many classes or files in one way.
NARROW_PLACES = 5
# Before this many runs, nobody knows which tests fail in that way anyhow.
LEAST_JOBS = 10

# Stopping

# A test has stopped running once it has missed this many runs, and far more than it ever did.
MISSED_RUNS = 5
# A developer runs whatever they are working on, so an afternoon spent on other tests says nothing.
LOCAL_ABSENCE_SECONDS = DAY
# A flake may lie low, so it has stopped only after this many passes, however often it used to fail.
QUIET_RUNS = 100

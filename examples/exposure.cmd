/* Run it in this folder: likelier script exposure.cmd */
model in "exposure.bug"
data in "exposure.csv"
compile, nchains(4)
initialize
update 1000
monitor OR, thin(2)
monitor beta_0, thin(2)
update 4000
coda *, stem(exposure_)
exit

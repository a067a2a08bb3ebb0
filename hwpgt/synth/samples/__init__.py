"""The documents in samples/. The city, its offices and every figure are invented."""

from hwpgt.synth.samples.application import application
from hwpgt.synth.samples.budget import budget
from hwpgt.synth.samples.facilities import facilities
from hwpgt.synth.samples.grant_notice import grant_notice
from hwpgt.synth.samples.press_release import press_release
from hwpgt.synth.samples.statistics import statistics

SAMPLES = {
    make.__name__: make
    for make in (application, budget, facilities, grant_notice, press_release, statistics)
}

//! The kinds of fault, and the schedule that a seed makes of them.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;

use crate::checker::Forgotten;
use crate::customers::Customers;
use crate::fleet::{self, Member, Program, Server};
use crate::link::Link;
use crate::provider::{Conduct, Provider};
use crate::workload::LONGEST_FREEZE;
use crate::{Options, clock, restores};

/// Everything that a fault can strike.
pub struct World {
    pub program: Program,
    pub workers: Vec<Member>,
    pub relays: Vec<Member>,
    pub api: Member,
    pub postgres: Server,
    pub rabbitmq: Server,
    pub hosts: Link,
    pub provider: Provider,
    pub customers: Customers,
    /// One entry for each time that the database went back.
    pub forgotten: Mutex<Vec<Forgotten>>,
    pub stops: AtomicUsize,
    pub clean_stops: AtomicUsize,
}

pub struct Kind {
    pub name: &'static str,
    /// Its share of a long campaign.
    weight: usize,
    strike: fn(&World, &mut Rng) -> Result<()>,
}

/// Long enough for sendproof to give a silent statement up by itself.
const LONGEST_SILENCE: Duration = Duration::from_secs(25);

/// A campaign opens with one of each, in this order. The servers come last, since nothing flows while they start.
pub static KINDS: [Kind; 17] = [
    Kind { name: "provider stalls", weight: 20, strike: |w, dice| w.upset_provider(Conduct::Stall, dice) },
    Kind { name: "worker killed", weight: 80, strike: |w, dice| pick(&w.workers, dice).kill(brief(dice) / 2) },
    Kind { name: "provider loses replies", weight: 25, strike: |w, dice| w.upset_provider(Conduct::LoseReply, dice) },
    Kind { name: "endpoint moved", weight: 10, strike: |w, _| w.move_endpoint() },
    Kind { name: "worker frozen", weight: 45, strike: |w, dice| freeze(&w.workers, dice) },
    Kind { name: "relay killed", weight: 50, strike: |w, dice| pick(&w.relays, dice).kill(brief(dice) / 2) },
    Kind { name: "provider refuses", weight: 25, strike: |w, dice| w.upset_provider(Conduct::Refuse, dice) },
    Kind { name: "database connections cut", weight: 64, strike: |w, dice| cut(&w.member(dice).database) },
    Kind { name: "database connections half open", weight: 20, strike: |w, dice| mute(&w.member(dice).database, dice) },
    Kind { name: "relay frozen", weight: 20, strike: |w, dice| freeze(&w.relays, dice) },
    Kind { name: "hosts' connections cut", weight: 40, strike: |w, _| cut(&w.hosts) },
    Kind { name: "broker connections cut", weight: 50, strike: |w, dice| cut(w.broker_link(dice)) },
    Kind { name: "broker connections half open", weight: 20, strike: |w, dice| mute(w.broker_link(dice), dice) },
    Kind { name: "rolling restart", weight: 8, strike: |w, _| w.roll() },
    Kind { name: "PostgreSQL crashed", weight: 4, strike: |w, _| w.postgres.crash(false) },
    Kind { name: "RabbitMQ crashed", weight: 1, strike: |w, _| w.rabbitmq.crash(false) },
    Kind { name: "RabbitMQ wiped", weight: 1, strike: |w, _| w.rabbitmq.crash(true) },
];

/// These have options of their own, and are not dealt from the deck.
pub static RESTORES: [Kind; 2] = [
    Kind { name: "restored from a backup", weight: 0, strike: |w, _| restores::go_back(w) },
    Kind { name: "`sendproof restored`", weight: 0, strike: |w, _| restores::announce(w) },
];
pub static UPGRADE: Kind = Kind { name: "upgrade", weight: 0, strike: |w, _| w.upgrade() };

/// A restore turns the whole backlog unresolved, and a long campaign's backlog grows. So all come within this many intents.
const RESTORES_WITHIN: f64 = 200_000.0;
const UPGRADE_PLACE: f64 = 0.4;

pub struct Fault {
    pub kind: &'static Kind,
    /// How far through the campaign it strikes, from 0 to 1.
    pub place: f64,
    seed: u64,
}

impl Fault {
    pub fn is_restore(&self) -> bool {
        RESTORES.iter().any(|kind| kind.name == self.kind.name)
    }

    pub fn strike(&self, world: &World) -> Result<()> {
        (self.kind.strike)(world, &mut Rng::with_seed(self.seed))
    }
}

/// After the opening, kinds are dealt from a shuffled deck, so that no seed is all slow restarts.
pub fn schedule(options: &Options) -> Vec<Fault> {
    let (mut dice, count) = (Rng::with_seed(options.seed), options.faults as usize);
    let mut kinds: Vec<_> = KINDS.iter().collect();
    while kinds.len() < count {
        let mut deck: Vec<_> = KINDS.iter().flat_map(|kind| vec![kind; kind.weight]).collect();
        dice.shuffle(&mut deck);
        kinds.extend(deck);
    }
    let fault = |(index, kind)| Fault { kind, place: (index as f64 + dice.f64()) / count as f64, seed: dice.u64(..) };
    let mut faults: Vec<_> = kinds.into_iter().take(count).enumerate().map(fault).collect();

    let mut from = 0.0;
    if options.upgrade_from.is_some() {
        from = UPGRADE_PLACE;
        faults.push(Fault { kind: &UPGRADE, place: from, seed: 0 });
    }
    let stretch = (RESTORES_WITHIN / f64::from(options.intents)).min(1.0 - from);
    for (number, kind) in (1..=options.restores).zip(RESTORES.iter().cycle()) {
        let place = from + stretch * f64::from(number) / f64::from(options.restores + 1);
        faults.push(Fault { kind, place, seed: 0 });
    }
    faults.sort_by(|a, b| a.place.total_cmp(&b.place));
    faults
}

impl World {
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.workers.iter().chain(&self.relays).chain([&self.api])
    }

    fn member(&self, dice: &mut Rng) -> &Member {
        pick::<&Member>(&self.members().collect::<Vec<_>>(), dice)
    }

    /// The API has no use for the broker.
    fn broker_link(&self, dice: &mut Rng) -> &Link {
        &pick::<&Member>(&self.workers.iter().chain(&self.relays).collect::<Vec<_>>(), dice).broker
    }

    fn move_endpoint(&self) -> Result<()> {
        clock::wait_until(clock::is_upgraded);
        self.provider.move_endpoint()
    }

    /// The older processes go on delivering after `migrate`, until each has its turn.
    fn upgrade(&self) -> Result<()> {
        let up = self.postgres.take_turn();
        fleet::run(self.program.command_of(&self.program.binary, self.postgres.port).arg("migrate"))?;
        drop(up);
        clock::pause(Duration::from_secs(2));
        self.program.install(&self.program.binary)?;
        self.roll()?;
        clock::note_upgraded();
        Ok(())
    }

    fn upset_provider(&self, conduct: Conduct, dice: &mut Rng) -> Result<()> {
        self.provider.treat_next(dice.usize(20..100), conduct);
        Ok(())
    }

    fn roll(&self) -> Result<()> {
        for member in self.members() {
            self.clean_stops.fetch_add(member.roll()?.into(), Relaxed);
            self.stops.fetch_add(1, Relaxed);
        }
        Ok(())
    }
}

fn pick<'a, T>(among: &'a [T], dice: &mut Rng) -> &'a T {
    &among[dice.usize(..among.len())]
}

fn brief(dice: &mut Rng) -> Duration {
    Duration::from_millis(dice.u64(100..2000))
}

fn mostly_brief(dice: &mut Rng, longest: Duration) -> Duration {
    if dice.u32(..6) == 0 { longest } else { brief(dice) }
}

fn freeze(among: &[Member], dice: &mut Rng) -> Result<()> {
    pick(among, dice).freeze(mostly_brief(dice, LONGEST_FREEZE))
}

fn cut(link: &Link) -> Result<()> {
    link.cut();
    Ok(())
}

fn mute(link: &Link, dice: &mut Rng) -> Result<()> {
    let _silence = link.silence();
    clock::hold(mostly_brief(dice, LONGEST_SILENCE));
    Ok(())
}

//! The cards that hold a run before its runtime is started.

use reins_model::*;

use crate::Prepared;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Leave {
    /// To bill a project's own key.
    Billing,
    /// For a helper to work outside the projects.
    Folder,
    /// For a helper on a freer runtime to load its folder's own settings.
    Settings,
}

impl Leave {
    pub(crate) const ALL: [Leave; 3] = [Leave::Billing, Leave::Folder, Leave::Settings];

    pub(crate) fn card(self, run: RunId) -> CardId {
        CardId(derive_id(run.0, &[self as u8]))
    }

    /// What it is needed for, until it is given.
    pub(crate) fn need(self, prepared: &mut Prepared) -> &mut Option<String> {
        match self {
            Leave::Billing => &mut prepared.billed,
            Leave::Folder => &mut prepared.outside,
            Leave::Settings => &mut prepared.planted,
        }
    }

    pub(crate) fn request(self, detail: String, wake: &Wake) -> Request {
        let subject = match self {
            Leave::Billing => "bill this project's own API key, instead of your subscription",
            Leave::Folder => "work in a folder that is not one of your projects",
            Leave::Settings => "start with its folder's own settings, which the agent that spawned it can write",
        };
        let always = (self == Leave::Billing && wake.helper.is_none())
            .then(|| format!("@{} may bill a project's own key, in any project", wake.handle));
        Request::Permission { activity: Activity { verb: Verb::Other, subject: subject.into() }, detail, always }
    }

    pub(crate) fn refused(self) -> Ending {
        let reason = match self {
            Leave::Billing => {
                "It was not started, so that the project's own key was not billed. Take the key out of the project's \
                 settings to use your subscription."
            }
            Leave::Folder | Leave::Settings => "It was not started, because the person did not allow its folder.",
        };
        Ending::Failed { reason: reason.into() }
    }
}
